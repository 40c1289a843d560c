-- An event emitter whose subscriptions can be cancelled.
local Emitter = {}
Emitter.__index = Emitter
function Emitter.new() return setmetatable({listeners = {}}, Emitter) end
function Emitter:on(event, listener)
  local list = self.listeners[event] or {}
  self.listeners[event] = list
  list[#list + 1] = listener
  return function()
    for i, other in ipairs(list) do
      if other == listener then return table.remove(list, i) end
    end
  end
end
function Emitter:emit(event, ...)
  for _, listener in ipairs(self.listeners[event] or {}) do listener(...) end
end

local door = Emitter.new()
local log, visitors = {}, 0
local stop_counting = door:on("open", function() visitors = visitors + 1 end)
door:on("open", function(who) log[#log + 1] = who .. " came in" end)
door:on("close", function() log[#log + 1] = "closed" end)
door:emit("open", "a cat")
stop_counting()
door:emit("open", "a dog")
door:emit("close")
print(visitors, #log)
