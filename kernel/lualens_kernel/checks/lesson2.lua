local checks = {}

-- The exercises begin with %reset, so whatever Lua did not put among the globals is the learner's.
local function expect_no_globals()
  for name, value in pairs(_G) do
    local is_built_in = type(value) == "function" and debug.getinfo(value, "S").what == "C"
    expect(is_built_in or package.loaded[name] or name == "print" or name == "_VERSION",
      hint "the results are right, but {name} is now a global. Where could it be declared?", { name = name })
  end
end

function checks.greeting(greeting, given)
  local word = words(given)
  for _, name in ipairs({ "Ada", "Grace" }) do
    local text = greeting(name)
    expect(text, hint "greeting({name}) gave nil. Which `text` is in scope at the `return`?", { name = name })
    expect(text == word["Hello, "] .. name, hint "greeting({name}) gave {got}.", { name = name, got = text })
  end
  equal(greeting(nil), word["Hello, "] .. word.stranger, hint "with no name, it gave {got}. Look at the `else` branch.")
  expect_no_globals()
end

function checks.folders(disk_usage, given)
  local size = words(given).size
  local function file(bytes) return { [size] = bytes } end
  equal(disk_usage(file(5)), 5, hint "for one file of size 5, it gave {got}.")
  equal(disk_usage({ file(1), file(2) }), 3, hint "for a folder with files of sizes 1 and 2, it gave {got}.")
  equal(disk_usage({ file(1), { file(2), { file(4) }, {} } }), 7,
    hint "for folders inside folders, with sizes 1, 2 and 4, it gave {got}.")
  expect_no_globals()
end

function checks.constants(to_seconds, minute, hour)
  for _, hours in ipairs({ 2, 5 }) do
    local seconds = to_seconds(hours)
    expect(seconds == hours * 3600, hint "to_seconds({hours}) gave {got}. Keep the arithmetic as it was.",
      { hours = hours, got = seconds })
  end
  expect(minute == 60 and hour == 3600, hint "keep both declarations, with their values.")
  expect_no_globals()
  local name = debug.getupvalue(to_seconds, 1)
  expect(not name, hint "`to_seconds` has the upvalue {name}. Can the compiler work out its value, and that of all that it is made from?",
    { name = name })
end

return checks
