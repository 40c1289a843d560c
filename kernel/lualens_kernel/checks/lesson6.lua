local checks = {}

function checks.retries(make_retries)
  for _, count in ipairs({ 4, 6 }) do
    local retries = make_retries(count)
    expect(type(retries) == "table" and #retries == count,
      hint "make_retries({count}) should return a list of that many functions.", { count = count })
    local wanted = {}
    for i = 1, count do wanted[i] = 1 << (i - 1) end
    for round = 1, 2 do
      local delays, is_right = {}, true
      for i, retry in ipairs(retries) do
        delays[i] = is("number", retry(), hint "a retry gave {got}. It should give its delay.")
        is_right = is_right and delays[i] == wanted[i]
      end
      local parts = { got = table.concat(delays, " ") }
      expect(is_right or round == 1, hint "asked a second time, the delays were {got}. Calling a retry should change nothing.", parts)
      expect(delays[1] ~= delays[2], hint "the delays are {got}. How many variables do these closures have between them?", parts)
      expect(is_right, hint "the delays are {got}. They should start at 1 and double.", parts)
    end
  end
end

function checks.tabs(make_tabs, given)
  local word, names = words(given), { "a", "b", "c" }
  local tabs = is("table", make_tabs(names), hint "`make_tabs` gave {got}. It should return the tabs.")
  local others = make_tabs(names)
  local function selected(row)
    local found = {}
    for _, name in ipairs(names) do
      local tab = is("table", row[name], hint "there should be a tab for each name, and one is {got}.")
      if tab[word.is_selected]() then found[#found + 1] = name end
    end
    return table.concat(found, " ")
  end
  equal(selected(tabs), "", hint "before any select(), these tabs are selected: {got}.")
  tabs.a[word.select]()
  equal(selected(tabs), "a", hint "after selecting a, these tabs are selected: {got}.")
  equal(selected(others), "", hint "selecting a tab changed another row of tabs. How often does the declaration of `selected` run?")
  for _, name in ipairs({ "c", "b", "a" }) do
    tabs[name][word.select]()
    equal(selected(tabs), name, hint "after selecting another tab, these are selected: {got}. How many variables are called `selected`?")
  end
end

function checks.count(count)
  is("number", count, hint "your answer is {got}. It should be a number.")
  expect(count ~= 18, hint "that counts the references. Some of them lead to the same upvalue.")
  expect(count ~= 3, hint "that counts the names. A declaration makes a new variable each time that it runs.")
  equal(count, 9, hint "it is not {got}. For each variable that the closures use, count how often its declaration runs.")
end

return checks
