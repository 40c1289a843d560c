local checks = {}

function checks.countdown(make_countdown)
  is("function", make_countdown, hint "`make_countdown` should be a function, and is {got}.")
  local launch, other = make_countdown(3), make_countdown(10)
  is("function", launch, hint "make_countdown(3) gave {got}. It should return a function.")
  local first = launch()
  expect(first ~= 3, hint "the first call gave 3. It should count down before it answers.")
  expect(first ~= 9, hint "making a second countdown changed the first. Each needs a variable of its own.")
  equal(first, 2, hint "the first call of a countdown from 3 gave {got}.")
  equal(launch(), 1, hint "the second call gave {got}. Where is the new number kept between calls?")
  equal(other(), 9, hint "a countdown from 10 began with {got}. Each counts from its own argument.")
  equal(launch(), 0, hint "the third call of a countdown from 3 gave {got}.")
end

function checks.setting(describe, set_level)
  expect(type(describe) == "function" and type(set_level) == "function",
    hint "keep both functions, `describe` and `set_level`.")
  local before = describe()
  is("string", before, hint "describe() gave {got}. It should return the level.")
  set_level("trace")
  local after = describe()
  set_level(before)
  expect(debug.getupvalue(describe, 1), hint "`describe` reads no variable, so it can never see a change.")
  equal(after, "trace", hint "after set_level(\"trace\"), describe() gave {got}. How many variables are called `level`?")
  equal(before, "debug", hint "describe() began by giving {got}. The line that sets \"debug\" should still take effect.")
end

function checks.forget(open, forget)
  expect(type(open) == "function" and type(forget) == "function",
    hint "keep both functions, `open` and `forget`.")
  local function opened()
    local report = { pages = 120 }
    open(report)
    return watch(report)
  end
  for _ = 1, 2 do
    local first_is_alive = opened()
    expect(first_is_alive(), hint "a report was freed before forget() was called. `open` should keep it.")
    local last_is_alive = opened()
    expect(first_is_alive(), hint "opening a second report freed the first. `open` should keep both.")
    forget()
    expect(not first_is_alive(), hint "after forget(), an earlier report is still in memory. Which table leads to it?")
    expect(not last_is_alive(), hint "after forget(), the last report is still in memory. Which variable leads to it?")
  end
end

return checks
