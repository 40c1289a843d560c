-- 5.5 makes the first variable read-only, and so needs no hidden copy of it.
local function try(source)
  local chunk, problem = load(source, "=loop")
  if chunk then chunk() else print(problem) end
end
try "for i = 1, 2 do i = i * 10; print(i) end"
try "for k, v in ipairs{'a'} do k = 5; print(k) end"
try "for k, v in ipairs{'a'} do v = v .. '!'; print(v) end"
try "for i = 1, 2 do local i = i * 10; print(i) end"
try "for k in pairs{1} do for n = 1, 5 do print((debug.getlocal(1, n))) if n > 3 then break end end end"
print(select("#", pairs{}), select("#", ipairs{}))
