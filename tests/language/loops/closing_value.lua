local function closing(label)
  local value = setmetatable({}, {__close = function(_, ...) print("closed", label, ...) end})
  return function(_, i) if i < 2 then return i + 1 end end, nil, 0, value
end
for _ in closing("end") do end
for _ in closing("break") do break end
for _ in closing("goto") do goto out end
::out::
print((function() for i in closing("return") do return i end end)())
print(pcall(function() for _ in closing("error") do error("stop", 0) end end))
print(pcall(function() for _ in next, {}, nil, 42 do end end))
