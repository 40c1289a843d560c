local checks = {}

local function expect_closable(value)
  local meta = debug.getmetatable(value)
  expect(meta and rawget(meta, "__close"), hint "it returns {got}, with no `__close` in a metatable for the variable to call.", { got = value })
  return value
end

function checks.transaction(transaction, given)
  local word = words(given)
  for _, should_fail in ipairs({ false, true, false }) do
    local calls, database = {}, {}
    for _, name in ipairs({ word.commit, word.rollback }) do
      database[name] = function() calls[#calls + 1] = name end
    end
    fails(function()
      local _ <close> = expect_closable(transaction(database))
      expect(#calls == 0, hint "the database was called before the scope had ended.")
      if should_fail then fail() end
    end)
    local got = table.concat(calls, " ")
    if should_fail then
      equal(got, word.rollback, hint "after an error, the calls were {got}. How does `__close` learn of an error?")
    else
      equal(got, word.commit, hint "after a normal exit, the calls were {got}.")
    end
  end
end

function checks.temporary(temporary)
  for _, name in ipairs({ "a.tmp", "b.tmp" }) do
    local removed = {}
    local holder = { temporary(name, function(which) removed[#removed + 1] = tostring(which) end) }
    expect(type(holder[1]) == "table", hint "`temporary` should return the file's table.")
    local is_alive = watch(holder[1])
    is_alive()
    expect(#removed == 0, hint "the file was removed while it was still in use.")
    holder[1] = nil
    expect(not is_alive(), hint "something still refers to the file, so it is never collected.")
    expect(#removed > 0, hint "the file was collected, and no finalizer removed it. When is an object marked for finalization?")
    local got = table.concat(removed, " ")
    expect(got == name, hint "for the file {name}, `remove` was given {got}.", { name = name, got = got })
  end
end

function checks.lease(borrow, given)
  local free = words(given).free
  local pool = { [free] = 5 }
  local function careful()
    local lease = borrow(pool)
    equal(pool[free], 4, hint "with one of 5 borrowed, `pool.free` is {got}.")
    local _ <close> = expect_closable(lease)
    collectgarbage()
    equal(pool[free], 4, hint "the lease was given back while it was still in use.")
    return lease
  end
  for _ = 1, 2 do
    local holder = { careful() }
    equal(pool[free], 5, hint "after a lease's scope, `pool.free` is {got} of 5. `__close` should give each lease back.")
    holder[1] = nil
    collectgarbage()
    equal(pool[free], 5, hint "after a closed lease was collected, `pool.free` is {got} of 5. How could it know that it has been given back?")
  end
  local function careless() borrow(pool); borrow(pool) end
  careless()
  collectgarbage()
  equal(pool[free], 5, hint "after two forgotten leases were collected, `pool.free` is {got} of 5. What gives those back?")
  local kept = borrow(pool)
  do local _ <close> = borrow(pool) end
  collectgarbage()
  equal(pool[free], 4, hint "with one lease still out and another given back, `pool.free` is {got} of 5. Each lease must remember for itself.")
  do local _ <close> = kept end
end

return checks
