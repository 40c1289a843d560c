local checks = {}

function checks.list(list, given)
  local word = words(given)
  expect(type(list) == "table" and #list > 0, hint "the list is empty. Which variables have been captured by then?")
  for _, name in ipairs(list) do
    is("string", name, hint "write each name as a string, in quotes.")
    expect(name ~= word.secret, hint "is {name} still in scope at the mark?", { name = name })
    expect(name == word.limit or name == word.name, hint "does any closure capture {name}?", { name = name })
  end
  expect(#list <= 2 and list[1] ~= list[2], hint "a variable has one entry, however often it is captured.")
  expect(#list == 2, hint "one is missing. An upvalue closes with its variable's scope, and not with its closure's.")
  expect(list[1] == word.limit, hint "those are the variables. Which end of the stack is the head of the list?")
end

function checks.close(close, given)
  local word = words(given)
  local place, key, cell = word.place, word.key, word.cell
  for slot, value in ipairs({ "abc", 42, false }) do
    local stack = { "x", "y", "z" }
    stack[slot] = value
    local upvalue = { [place] = stack, [key] = slot }
    close(upvalue)
    expect(upvalue[cell] == value, hint "the variable held {value}, and after closing the cell holds {got}.",
      { value = value, got = upvalue[cell] })
    expect(upvalue[place] ~= stack, hint "the cell is filled, but the pointer still leads to the stack.")
    expect(upvalue[place] == upvalue and upvalue[key] == cell,
      hint "the pointer has left the stack, but `get` and `set` do not reach the upvalue's own `cell`.")
  end
end

function checks.capture(capture, given)
  local slot = words(given).slot
  for _, numbers in ipairs({ { 5, 2, 7, 5, 3, 2, 7 }, { 1, 4, 9, 4, 1 } }) do
    local list, entries, count = {}, {}, 0
    for _, number in ipairs(numbers) do
      local entry, parts = capture(list, number), { slot = number }
      expect(type(entry) == "table" and entry[slot] == number,
        hint "capture(list, {slot}) should return the entry for that slot.", parts)
      if not entries[number] then entries[number], count = entry, count + 1 end
      expect(entry == entries[number] and #list <= count,
        hint "capturing slot {slot} again made a second entry. Search before you add.", parts)
      local slots = {}
      for i, listed in ipairs(list) do
        slots[i] = listed[slot]
        expect(listed == entries[slots[i]], hint "the entry that you return should be the very one on the list.")
      end
      parts.got = table.concat(slots, " ")
      expect(#list == count, hint "after capturing slot {slot} the list is {got}, and lacks an entry.", parts)
      for i = 2, count do
        expect(slots[i - 1] > slots[i], hint "after capturing slot {slot} the list is {got}. The highest slot goes first.", parts)
      end
    end
  end
end

local function with_id(list, id)
  for _, entry in ipairs(list) do
    if entry.id == id then return entry end
  end
end

function checks.early(prepare)
  for _, status in ipairs({ "ready", "late" }) do
    local was_called = false
    prepare(status, function(report)
      was_called = true
      is("function", report, hint "`inspect` was given {got}. Is `report` in scope at the call?")
      local machine, id = snapshot(report)
      expect(report() == status:upper(), hint "for the status {status}, report() gave {got}.", { status = status, got = report() })
      for _, upvalue_id in ipairs(with_id(machine.closures, id).upvalues) do
        local upvalue = with_id(machine.upvalues, upvalue_id)
        expect(upvalue.name ~= "_ENV", hint "`report` uses a global. It should capture a local.")
        expect(upvalue.state == "closed", hint "when `inspect` is called, the upvalue {name} is still open. What ends a scope?",
          { name = upvalue.name })
      end
    end)
    expect(was_called, hint "`prepare` never called `inspect`.")
  end
end

return checks
