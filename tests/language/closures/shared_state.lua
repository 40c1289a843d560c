-- Two closures over one variable share one upvalue, open or closed.
local function account(balance)
  local function get() return balance end
  local function add(amount) balance = balance + amount end
  add(1)
  balance = balance * 2
  print("open", get(), debug.upvalueid(get, 1) == debug.upvalueid(add, 1))
  return get, add
end
local get, add = account(10)
local other_get, other_add = account(100)
add(5)
print("closed", get(), other_get(), debug.upvalueid(get, 1) == debug.upvalueid(add, 1))
print(debug.upvalueid(get, 1) == debug.upvalueid(other_get, 1))
print(debug.setupvalue(add, 1, 0), get(), debug.getupvalue(get, 2))
debug.upvaluejoin(other_get, 1, get, 1)
add(7)
other_add(1000)
print(get(), other_get(), debug.getupvalue(other_add, 1))
