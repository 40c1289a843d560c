local checks = {}

local function resource(log)
  return setmetatable({}, { __close = function() log.closed = true end })
end

function checks.task(make_task, given)
  local word = words(given)
  for _, steps in ipairs({ 2, 4, 0 }) do
    local task, cancel = make_task()
    expect(type(task) == "function" and type(cancel) == "function", hint "`make_task` should return two functions.")
    local other = make_task()
    for step = 1, steps do
      local got = task()
      expect(got == word["step "] .. step, hint "call {step} of a task that was not cancelled gave {got}.", { step = step, got = got })
    end
    cancel()
    equal(task(), word.cancelled, hint "after cancel(), task() gave {got}. Which variable can both functions see, and when is it tested?")
    equal(other(), word["step "] .. 1, hint "cancelling one task cancelled another. Each needs its own variable.")
  end
end

function checks.scheduler(run)
  local log = {}
  local ok = run(function()
    for _ = 1, 3 do coroutine.yield() end
    log.finished = true
  end)
  expect(log.finished, hint "a job that yields three times was not run to its end.")
  equal(ok, true, hint "for a job that succeeds, `run` gave {got}.")
  local problem
  ok, problem = run(function()
    local held <close> = resource(log)
    coroutine.yield()
    fail()
  end)
  expect(ok == false and is_planned(problem), hint "for a job that fails, `run` should give false and the job's error.")
  expect(log.closed, hint "a job failed, and its `<close>` variable is still pending. What unwinds a dead coroutine?")
end

function checks.generator(generate)
  local log, seen = {}, {}
  local function numbers()
    local held <close> = resource(log)
    for _, n in ipairs({ 4, 8, 15 }) do coroutine.yield(n) end
  end
  expect(generate(numbers), hint "the loop got no iterator. It is the first value to return.")
  for n in generate(numbers) do
    seen[#seen + 1] = tostring(n)
    expect(#seen <= 3, hint "the loop does not end. Which result ends one?")
    expect(not log.closed, hint "the body's `<close>` variable was closed while the loop was still running.")
  end
  equal(table.concat(seen, " "), "4 8 15", hint "for a body that yields 4, 8 and 15, the loop got {got}.")
  log = {}
  for _ in generate(numbers) do break end
  expect(log.closed, hint "after `break`, the body's `<close>` variable is still pending. Which value does a loop close, and what should that do?")
  expect(fails(function() for _ in generate(fail) do break end end), hint "an error in the body no longer reaches the loop.")
end

return checks
