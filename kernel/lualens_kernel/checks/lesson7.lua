local checks = {}

function checks.settings(read_settings)
  local settings = is("table", read_settings("probe = 2"), hint "`read_settings` gave {got}. It should return a table.")
  expect(rawget(_G, "probe") == nil, hint "a setting became a global of the notebook. Which table is the chunk's `_ENV`?")
  equal(settings.probe, 2, hint "after the text `probe = 2`, that setting is {got}.")
  settings = read_settings("small = KB; large = MB")
  expect(settings.small == 1024 and settings.large == 1024 * 1024, hint "the text cannot read the names in UNITS.")
  for name in pairs(settings) do
    expect(name == "small" or name == "large", hint "the result has {name}, which this text did not assign.", { name = name })
  end
  equal(read_settings("found = os").found, nil, hint "the text can read `os`. It should see UNITS and nothing else.")
  equal(read_settings("KB = 1000").KB, 1000, hint "after the text `KB = 1000`, that setting is {got}.")
  equal(read_settings("size = KB").size, 1024, hint "one text changed KB for the next.")
end

function checks.sandbox(run)
  equal(run("return 6 * 7"), 42, hint "the plugin `return 6 * 7` gave {got}. `run` should return its result.")
  for name, value in pairs(math) do
    expect(run("return (math or {})." .. name) == value, hint "the plugin lacks part of `math`. It needs all of it.")
  end
  equal(run("return os"), nil, hint "the plugin can reach `os`. It should have only `math`.")
  for _, name in ipairs({ "floor", "pi", "extra" }) do
    local value = math[name]
    pcall(run, ("math.%s = 0; math = {}"):format(name))  -- A `math` that refuses is a right answer too.
    local survived = math[name] == value
    math[name] = value
    expect(survived, hint "a plugin changed {name} in the host's `math`. Whose table is the plugin's `math`?", { name = name })
    equal(run("return math." .. name), value, hint "one plugin changed `math` for the next. What do two runs have in common?")
  end
end

function checks.strict(source)
  is("string", source, hint "`source` is {got}. It should be the module's text.")
  local env = setmetatable({}, { __index = _G })
  local chunk, problem = load(source, "=module", "t", env)
  expect(chunk, hint "the compiler says {error}. Fix what it has found.", { error = problem })
  local sum = is("function", chunk(), hint "the module returns {got}. It should return `sum`.")
  equal(sum({ 1, 2, 3 }), 6, hint "the sum of 1, 2 and 3 came to {got}.")
  equal(sum({ 10 }), 10, hint "a second sum, of just 10, came to {got}.")
  -- A slip is planted before each `return` in turn. One that lands in a comment changes nothing.
  local dumped = string.dump(chunk, true)
  for position in source:gmatch("()%f[%w_]return%f[^%w_]") do
    local slipped = load(source:sub(1, position - 1) .. "stray = 1; " .. source:sub(position), "=module")
    expect(not slipped or string.dump(slipped, true) == dumped,
      hint "with `stray = 1` added, the module still compiles. Which declaration forbids that everywhere?")
  end
  local leaked = next(env)
  expect(not leaked, hint "the module still sets the global {name}.", { name = leaked })
end

return checks
