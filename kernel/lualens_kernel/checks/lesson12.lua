local checks = {}

function checks.copy(copy)
  local function game(n) return { n, { n + 1, { { n + 2 } } }, over = false, [10] = "x" } end
  local function compare(got, wanted, original)
    for key, value in pairs(wanted) do
      expect(original[key] ~= nil, hint "the original has lost its entry {key}.", { key = key })
      if type(value) == "table" then
        is("table", got[key], hint "where the original has an inner table, the copy has {got}.")
        expect(not rawequal(got[key], original[key]), hint "an inner table is shared with the original. Is every level copied?")
        compare(got[key], value, original[key])
      else
        expect(got[key] == value, hint "under the key {key}, the original had {value} and the copy has {got}.", { key = key, value = value, got = got[key] })
      end
    end
  end
  local copies = {}
  for n = 1, 2 do
    local original = game(n)
    copies[n] = is("table", copy(original), hint "`copy` gave {got}. It should return a table.")
    expect(not rawequal(copies[n], original), hint "`copy` gave the original itself. Assignment makes no new table.")
    compare(copies[n], game(n), original)
  end
  expect(copies[1][1] == 1, hint "making a second copy changed the first.")
end

function checks.compact(compact)
  local function try(list, n, wanted)
    compact(list, n)
    for i, value in ipairs(wanted) do
      expect(list[i] ~= nil, hint "place {place} of {n} is still a hole. Does the loop reach every value, and move it within the same table?", { place = i, n = n })
      expect(value or not list[i], hint "a `false` was dropped. Only `nil` is a hole.")
      expect(list[i] == value, hint "place {place} has {got}. The values should be the list's own, in their order.", { place = i, got = list[i] })
    end
    for i = #wanted + 1, n do
      expect(list[i] == nil, hint "{got} is left at place {place}, after the last value.", { place = i, got = list[i] })
    end
  end
  try({ "a", [9] = "b" }, 9, { "a", "b" })
  try({ [2] = 30, [3] = 10, [6] = 20 }, 7, { 30, 10, 20 })
  try({ 1, false, 2, [5] = 3 }, 5, { 1, false, 2, 3 })
  try({ [40] = 1, [7] = 2, [23] = 3, [12] = 4, [31] = 5 }, 40, { 2, 4, 3, 5, 1 })
  try({ 1, 2 }, 2, { 1, 2 })
  try({}, 3, {})
end

function checks.bags(new, given)
  local add = words(given).add
  local function new_bag()
    local bag = is("table", new(), hint "`Bag.new` gave {got}. It should return a bag.")
    is("function", bag[add], hint "a bag's `add` is {got}. Does its `__index` chain lead to the class?")
    return bag
  end
  local first, second = new_bag(), new_bag()
  equal(first[add](first, "a"), 1, hint "the first item in a bag gave {got}.")
  equal(first[add](first, "b"), 2, hint "the second item in a bag gave {got}.")
  equal(second[add](second, "c"), 1, hint "the first item in another bag gave {got}. In which table is its list found?")
  new_bag()
  equal(first[add](first, "d"), 3, hint "after a new bag was made, the third item in an old one gave {got}.")
  expect(first[add] == second[add], hint "each bag has an `add` of its own. They should share one.")
  local function added(item)
    first[add](first, item)
    return watch(item)
  end
  expect(added({})(), hint "the bag counts its items, but does not keep them.")
end

return checks
