-- A request handler wrapped in layers.
local function logged(handler, log)
  return function(request)
    log[#log + 1] = request.path
    return handler(request)
  end
end
local function limited(handler, allowance)
  return function(request)
    if allowance == 0 then return {status = 429} end
    allowance = allowance - 1
    return handler(request)
  end
end
local function router(routes)
  return function(request)
    local route = routes[request.path]
    return route and {status = 200, body = route()} or {status = 404}
  end
end
local log = {}
local routes = {["/"] = function() return "home" end, ["/about us"] = function() return "about" end}
local app = logged(limited(router(routes), 3), log)
for _, path in ipairs {"/", "/nowhere", "/about us", "/"} do print(app {path = path}.status) end
