-- How leaks are hunted in plain Lua: dump a path to everything reachable into a text file, before
-- and after some work, and list the lines of the second dump whose address is not in the first.

local function snapshot()
  local paths, counts, queue, last = {}, {}, {}, 0
  local function visit(value, path, step)
    local kind = type(value)
    if kind == "nil" or kind == "boolean" or kind == "number" then return end
    counts[value] = (counts[value] or 0) + 1
    if not paths[value] then
      paths[value], last = path .. step, last + 1
      queue[last] = value
    end
  end
  visit(_G, "_G", "")
  visit(debug.getregistry(), "registry", "")
  for _, value in ipairs(queue) do
    local kind, path = type(value), paths[value]
    if kind == "table" then
      local meta = debug.getmetatable(value)
      local mode = meta and rawget(meta, "__mode") or ""
      local weak_keys, weak_values = mode:find("k"), mode:find("v")
      for key, field in next, value do
        if not weak_keys then visit(key, path, ".(key)") end
        if not weak_values then
          visit(field, path, type(key) == "string" and "." .. key or "[" .. tostring(key) .. "]")
        end
      end
    elseif kind == "function" then
      for place = 1, debug.getinfo(value, "u").nups do
        local name, held = debug.getupvalue(value, place)
        visit(held, path, ".(upvalue " .. name .. ")")
      end
    end
    if kind ~= "string" then visit(debug.getmetatable(value), path, ".(metatable)") end
  end
  return queue, paths, counts
end

-- The most often referred to come first.
local function dump()
  local values, paths, counts = snapshot()
  table.sort(values, function(a, b) return counts[a] > counts[b] end)
  local file = assert(io.tmpfile())
  for _, value in ipairs(values) do
    file:write(("%s: %p\t%s\t%d\n"):format(type(value), value, paths[value], counts[value]))
  end
  file:seek("set")
  return file
end

return function(work)
  local before <close> = dump()
  work()
  local after <close> = dump()
  local known, new = {}, {}
  for line in before:lines() do known[line:match("^[^\t]*")] = true end
  for line in after:lines() do
    if not known[line:match("^[^\t]*")] then new[#new + 1] = line end
  end
  return table.concat(new, "\n")
end
