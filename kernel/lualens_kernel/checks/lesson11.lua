local checks = {}

function checks.summary(summarize, given)
  local function summarized(count)
    local rows = {}
    for i = 1, count do rows[i] = {} end
    return summarize(rows), watch(rows), watch(rows[count])
  end
  for _, count in ipairs({ 3, 8 }) do
    local describe, list_is_alive, row_is_alive = summarized(count)
    is("function", describe, hint "`summarize` gave {got}. It should return a function.")
    expect(not list_is_alive(), hint "the list of rows is still in memory. Which variables does `describe` capture?")
    expect(not row_is_alive(), hint "the list has gone, but a row is still in memory.")
    summarized(1)
    local text = describe()
    expect(text == count .. words(given)[" rows"], hint "for {count} rows, describe() gave {got}.", { count = count, got = text })
  end
end

function checks.layouts(layout_of, given)
  local field = words(given).widget
  local function laid_out(widget)
    local layout = layout_of(widget)
    expect(type(layout) == "table" and layout[field] == widget, hint "`layout_of` should return a layout that refers to the widget that it was given.")
    return watch(layout), watch(widget)
  end
  local kept = {}
  local kept_layout_is_alive = laid_out(kept)
  local held = { layout_of(kept) }
  local _, dropped_is_alive = laid_out({})
  expect(layout_of(kept) == held[1], hint "two calls for one widget gave two layouts. It should be remembered.")
  held[1] = nil
  expect(kept_layout_is_alive(), hint "a collection took the layout of a widget that is in use. Which side of an entry should be weak?")
  expect(not dropped_is_alive(), hint "a dropped widget is still in memory. Which strong reference leads to it?")
end

function checks.mark(mark)
  local leaf, lost, key = {}, {}, {}
  local root = { child = { leaf = leaf, size = 1 }, name = "root" }
  lost.root = root
  local black = is("table", mark(root), hint "`mark` gave {got}. It should return the set of black tables.")
  expect(black[root], hint "the root is not in the set. The tables should be its keys.")
  expect(black[root.child], hint "a table that the root holds is not black. What puts it on the gray list?")
  expect(black[leaf], hint "a table two steps from the root is not black. Are the references of each one followed?")
  for object in pairs(black) do
    is("table", object, hint "the set has {got}. Only tables belong in it.")
  end
  black = mark({ [key] = 1, [{ leaf }] = { lost } })
  expect(black[key] and black[leaf], hint "a table that is used as a key is not black. Keys are references too.")
  expect(black[lost], hint "where both key and value are tables, the value is not followed.")
  expect(not mark({})[root], hint "the set has tables from an earlier call.")
  local ring = { {} }
  ring[1][1] = ring
  allow(20000)
  expect(mark(ring)[ring[1]], hint "a table in a ring is not black.")
end

return checks
