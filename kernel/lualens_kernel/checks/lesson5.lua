local checks = {}

function checks.limiter(make_limiter)
  local function allowed(allow)
    for count = 0, 9 do
      local answer = is("boolean", allow(), hint "allow() gave {got}. It should give true or false.")
      if not answer then
        equal(allow(), false, hint "after refusing once, allow() gave {got}. It should refuse until refill().")
        return count
      end
    end
    expect(false, hint "allow() never says false. Where could it keep a count between calls?")
  end
  for _, limit in ipairs({ 2, 4, 0 }) do
    local allow, refill = make_limiter(limit)
    expect(type(allow) == "function" and type(refill) == "function", hint "`make_limiter` should return two functions.")
    local other = make_limiter(limit)
    local count = allowed(allow)
    expect(count == limit, hint "with a limit of {limit}, the number of calls allowed was {got}.", { limit = limit, got = count })
    equal(allowed(other), limit, hint "using up one limiter used up another. Each needs its own count.")
    for _ = 1, 3 do
      refill()
      allow()
      refill()
      count = allowed(allow)
      expect(count == limit, hint "after refill(), a limit of {limit} allowed {got}. Does `refill` reset the variable that `allow` reads?",
        { limit = limit, got = count })
    end
  end
end

function checks.log(make_log, given)
  local word = words(given)
  local log = is("table", make_log(), hint "make_log() gave {got}. It should return the log.")
  local other = make_log()
  local function lines(of)
    return table.concat(is("table", of[word.lines], hint "`log.lines` is {got}. It should be a list."), " ")
  end
  log[word.add]("a")
  log[word.add]("b")
  log[word.add]("c")
  equal(lines(log), "a b c", hint "after adding a, b and c, `log.lines` has {got}.")
  equal(lines(other), "", hint "lines added to one log appeared in another.")
  for _, line in ipairs({ "d", "e" }) do
    log[word.clear]()
    local left = is("table", log[word.lines], hint "`log.lines` is {got}. It should be a list.")
    expect(next(left) == nil, hint "after clear(), `log.lines` still has lines. Did that table change, all of it?")
    log[word.add](line)
    equal(lines(log), line, hint "a line added after clear() is not in `log.lines`. Do the variable and the field hold one table?")
  end
end

function checks.shares(shares)
  local function make(a, b, c)
    return function() return a, b, c end, function() return c end, function() return a, b end
  end
  local all, last, others = make(1, 1, 1)
  local unset, unset_last = make()
  local function none() end
  is("boolean", shares(all, all), hint "`shares` gave {got}. It should give true or false.")
  equal(shares(all, others), true, hint "for two closures over the same variables, it gave {got}.")
  equal(shares(all, (make(1, 1, 1))), false,
    hint "for separate variables with equal names and values, it gave {got}. What tells upvalues apart?")
  expect(shares(all, last) == true and shares(last, all) == true,
    hint "it missed a variable that is upvalue 3 of one function and upvalue 1 of the other.")
  equal(shares(unset, unset_last), true, hint "it missed a shared variable whose value is nil.")
  equal(shares(last, others), false, hint "for closures of one call over different variables, it gave {got}.")
  expect(shares(none, function() end) == false and shares(none, all) == false,
    hint "it said true of a function with no upvalues. What does `debug.upvalueid` give past the last one?")
end

return checks
