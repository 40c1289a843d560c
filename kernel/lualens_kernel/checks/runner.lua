-- Runs one check, and returns whether it passed and what to tell the learner, or nil and why
-- there is no such check.
-- It is plain Lua, so that the tests can have real Lua judge the same answers.

local host, exercise = ...
local answers = table.pack(select(3, ...))

local INSTRUCTIONS <const> = 1000000
local LONGEST_VALUE <const> = 200

local function shown(value)
  local kind = type(value)
  if kind == "string" then
    local cut = #value > LONGEST_VALUE and "..." or ""
    return (("%q"):format(value:sub(1, LONGEST_VALUE)):gsub("\\\n", "\\n")) .. cut
  end
  return (kind == "number" or kind == "boolean") and tostring(value) or kind
end

-- Marks a literal for the catalogue.
local function message(text) return text end

local function sentence(text, parts, show)
  return (host.translate(text):gsub("{([%a_][%w_]*)}", function(name)
    if parts then return (show or tostring)(parts[name]) end
  end))
end

-- The tools that a check is written with.

local tools = { hint = message }
local refusal  -- kept here, so that no `pcall` in the answer can swallow it
local STOP, PLANNED = {}, {}

function tools.expect(condition, text, parts)
  if condition then return condition end
  refusal = refusal or sentence(text or message "that is not the answer.", parts, shown)
  error(STOP)
end

function tools.equal(got, wanted, text)
  tools.expect(got == wanted, text or message "your code gave {got}.", { got = got })
end

function tools.is(kind, got, text)
  tools.expect(type(got) == kind, text or message "your code gave {got}.", { got = got })
  return got
end

function tools.fail() error(PLANNED) end

function tools.is_planned(problem) return rawequal(problem, PLANNED) end

function tools.fails(action, ...)
  local ok, problem = pcall(action, ...)
  if not ok and not tools.is_planned(problem) then error(problem, 0) end
  return not ok
end

function tools.watch(object)
  local weak = setmetatable({ object }, { __mode = "v" })
  return function()
    collectgarbage()
    collectgarbage()  -- what a finalizer was given goes a cycle later
    return weak[1] ~= nil
  end
end

function tools.words(given)
  return setmetatable({}, { __index = function(_, word) return given and given[word] or word end })
end

function tools.snapshot(...) return require("lualens").snapshot(...) end

local OWN_SOURCE = debug.getinfo(1, "S").source

local function stop_runaway()
  debug.sethook(stop_runaway, "", 1)  -- at once again, should a `pcall` in the loop catch this
  if debug.getinfo(2, "S").source ~= OWN_SOURCE then
    tools.expect(false, message "your code was stopped, as it ran for too long. Does every loop end?")
  end
end

function tools.allow(instructions) debug.sethook(stop_runaway, "", instructions) end

local function find(name)
  local file, key = name:match("^(.+)%.([^.]+)$")
  if not file then
    error(sentence(message "{name} is not the name of a check, such as \"lesson1.countdown\".",
      { name = name }, shown), 0)
  end
  local env = setmetatable({}, { __index = function(_, word) return tools[word] or _G[word] end })
  local source = host.course_file(file)
  local path = not source and package.searchpath(file, package.path)
  if not (source or path) then
    error(sentence(message "there is no file of checks called {file}.lua.", { file = file }), 0)
  end
  local chunk, problem
  if source then chunk, problem = load(source, "=" .. file, "t", env)
  else chunk, problem = loadfile(path, "bt", env) end
  if not chunk then error(problem, 0) end
  local checks = chunk()
  if type(checks) ~= "table" or type(checks[key]) ~= "function" then
    error(sentence(message "{file}.lua returns no check called {name}.",
      { file = file, name = shown(key) }), 0)
  end
  return checks[key], debug.getinfo(chunk, "S").short_src .. ":"
end

local check, place
if type(exercise) == "function" then
  check = function(...) return exercise(tools, ...) end
else
  local is_found
  is_found, check, place = pcall(find, exercise)
  if not is_found then return nil, tostring(check) end
end

local hook = table.pack(debug.gethook())
local ok, problem = pcall(function()
  local _ <close> = setmetatable({}, { __close = function() debug.sethook() end })
  tools.allow(INSTRUCTIONS)
  check(table.unpack(answers, 1, answers.n))
end)
if type(hook[1]) == "function" then debug.sethook(table.unpack(hook, 1, hook.n)) end

if refusal then return false, sentence(message "Not yet: {hint}", { hint = refusal }) end
if ok then return true, sentence(message "Correct.") end
if tools.is_planned(problem) then
  return false, sentence(message "Not yet: the check raised an error on purpose, and your code let it escape.")
end
problem = type(problem) == "string" and problem or shown(problem)
if place and problem:sub(1, #place) == place then
  return false, sentence(message "Not yet: the check could not use what your code gave it: {error}",
    { error = problem:sub(#place + 1):gsub("^%d+: ", "") })
end
return false, sentence(message "Not yet: your code raised an error: {error}", { error = problem })
