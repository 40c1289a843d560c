local watched = setmetatable({}, {__mode = "v"})
local holder
do
  local a, b = {}, {}
  a.other, b.other = b, a
  local captured = {}
  holder = function() return captured end
  watched.cycle, watched.captured, watched.text, watched.number = a, captured, "te" .. "xt", 1
end
collectgarbage()
print(watched.cycle, watched.captured ~= nil, watched.text, watched.number)
holder = nil
collectgarbage()
print(watched.captured)
