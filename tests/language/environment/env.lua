-- A global is a field of whatever _ENV is in scope.
local function reads() return answer end
print(debug.getupvalue(reads, 1) == "_ENV", _ENV == _G)
do
  local print = print
  local _ENV = {answer = 42}
  created = answer + 1
  print(created, _ENV.created, tostring)
end
print(created, reads())
local function within(_ENV) return function() return answer end end
print(within{answer = "mine"}(), pcall(within(nil)))
