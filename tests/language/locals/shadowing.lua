-- A local lives from the end of its declaration to the end of its block.
local x = 1
do
  local x = x + 1
  print(x)
  local x = x * 10
  print(x)
end
print(x)
local print = print
print(print == _ENV.print)
repeat local done = true until done
print(done)
local a, a = 1, 2
print(a)
