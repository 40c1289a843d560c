local checks = {}

local function passes(iterator, ...)
  expect(iterator, hint "the loop got no iterator. It is the first value to return.")
  local seen = {}
  for first, second in iterator, ... do
    seen[#seen + 1] = ("(%s, %s)"):format(first, second)
    expect(#seen < 12, hint "the loop does not end. Which result ends one?")
  end
  return table.concat(seen, " ")
end

function checks.batches(batches)
  for _, case in ipairs({ { 10, 4 }, { 9, 4 }, { 6, 3 }, { 1, 5 }, { 0, 4 }, { 3, 1 } }) do
    local total, size, wanted = case[1], case[2], {}
    for first = 1, total, size do
      wanted[#wanted + 1] = ("(%s, %s)"):format(first, math.min(first + size - 1, total))
    end
    local iterator, state, control = batches(total, size)
    local got = passes(iterator, state, control)
    local parts = { total = total, size = size, got = got }
    expect(got ~= "" or total == 0, hint "batches({total}, {size}) made no pass. Look at the first control, and at when you stop.", parts)
    expect(got == table.concat(wanted, " "), hint "batches({total}, {size}) gave {got}. Look at the first batch and the last.", parts)
    expect(batches(7, 2) == iterator, hint "the batches are right, but each call makes a new closure. One function should serve every loop.")
    equal(passes(iterator, state, control), got,
      hint "a second loop over the same three values gave {got}. A stateless iterator changes nothing, and relies only on its arguments.")
  end
end

function checks.arguments(arguments)
  equal(passes(arguments("a", "b")), "(1, a) (2, b)", hint "for a and b, the passes were {got}. Each should give a position and a value.")
  equal(passes(arguments("a", nil, false)), "(1, a) (2, nil) (3, false)", hint "for a, nil and false, the passes were {got}. What decides that the list is over?")
  equal(passes(arguments(7, nil, nil)), "(1, 7) (2, nil) (3, nil)", hint "for 7, nil and nil, the passes were {got}. A nil at the end is an argument too, though `#` may not count it.")
  equal(passes(arguments()), "", hint "with no arguments, the passes were {got}.")
end

function checks.filter(non_empty)
  local closings = 0
  local function lines(...)
    local function close() closings = closings + 1 end
    local file, text = setmetatable({ close = close }, { __close = close }), { position = 0, ... }
    local function next_line(state)
      expect(state == text, hint "the inner iterator was not given its state.")
      expect(closings == 0, hint "the file was closed before the loop had finished with it.")
      text.position = text.position + 1
      return text[text.position]
    end
    closings = 0
    return next_line, text, nil, file
  end
  equal(passes(non_empty(lines("a", "", "", "b", ""))), "(a, nil) (b, nil)", hint "for a, two empty lines, b and an empty line, the passes were {got}.")
  for _ in non_empty(lines("c", "d")) do break end
  expect(closings > 0, hint "after `break` the file is still open. How many values does `non_empty` take, and how many does the loop get?")
  equal(passes(non_empty(lines("", "e"))), "(e, nil)", hint "for an empty line and e, the passes were {got}.")
  equal(closings, 1, hint "in a loop that ran to its end, the file was closed {got} times. Once is enough.")
end

return checks
