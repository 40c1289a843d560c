local checks = {}

function checks.memoize(memoize)
  local calls = 0
  local square = memoize(function(n) calls = calls + 1; return n * n end)
  local double = memoize(function(n) return 2 * n end)
  is("function", square, hint "`memoize` gave {got}. It should return a function.")
  equal(square(5), 25, hint "a memoized square(5) gave {got}.")
  local doubled = double(5)
  expect(doubled ~= 25, hint "double(5) gave 25, the result of square(5). How many caches are there?")
  equal(doubled, 10, hint "a memoized double(5) gave {got}. Does it call `compute`?")
  equal(square(6), 36, hint "after square(5), square(6) gave {got}. Each argument has its own result.")
  memoize(function() end)
  equal(square(5), 25, hint "the second square(5) gave {got}.")
  equal(calls, 2, hint "square(5), square(6) and square(5) took {got} computations. How long does the cache live?")
end

function checks.subscribe(subscribe, handlers)
  local seen
  local function record(text) seen[#seen + 1] = text end
  local function publish()
    seen = {}
    for handler in pairs(handlers) do handler("ping") end
    table.sort(seen)
    return table.concat(seen, ", ")
  end
  local cancel_a, cancel_b = subscribe("a", record), subscribe("b", record)
  equal(publish(), "a: ping, b: ping", hint "with a and b subscribed, the handlers saw {got}. Each should pass on its tag and the text.")
  is("function", cancel_a, hint "`subscribe` gave {got}. It should return a function that cancels.")
  cancel_a()
  local left = publish()
  expect(left ~= "a: ping, b: ping", hint "after cancelling a, it still gets messages. Is the key that you remove the closure that you added?")
  equal(left, "b: ping", hint "after cancelling a, the handlers saw {got}. Only its own handler should go.")
  cancel_b()
  equal(publish(), "", hint "after cancelling both, the handlers saw {got}.")
  expect(next(handlers) == nil, hint "the cancelled handlers are silent, but still in `handlers`. They should be removed.")
end

function checks.compiler(names)
  expect(type(names) == "table" and #names > 0, hint "the list is empty. Which outer variables does `middle` need? Each name is a string of its own.")
  local listed = {}
  for _, name in ipairs(names) do
    is("string", name, hint "write each name as a string, in quotes.")
    expect(not listed[name], hint "{name} is listed twice.", { name = name })
    expect(name ~= "d" and name ~= "e", hint "look at where {name} is declared. An upvalue comes from outside the function.", { name = name })
    expect(name == "a" or name == "c", hint "does `middle`, or any function inside it, use {name}?", { name = name })
    listed[name] = true
  end
  expect(listed.c, hint "one is missing. Look at the statements of `middle` itself.")
  expect(listed.a, hint "one is missing. How does the innermost function get its variables?")
end

return checks
