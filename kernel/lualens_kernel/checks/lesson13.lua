local checks = {}

function checks.subscriptions(subscribe, emit)
  local calls, cancel, is_alive = {}, {}, {}
  local function add(i)
    local function handler() calls[i] = calls[i] + 1 end
    cancel[i] = is("function", subscribe(handler), hint "`subscribe` gave {got}. It should return a function that cancels.")
    is_alive[i] = watch(handler)
  end
  local function called()
    calls = { 0, 0, 0, 0 }
    collectgarbage()
    emit()
    return table.concat(calls)
  end
  for i = 1, 3 do add(i) end
  equal(called(), "1110", hint "after a collection, `emit` did not call each of three handlers once.")
  cancel[1]()
  expect(called():sub(1, 1) == "0", hint "a cancelled handler was still called. What removes it?")
  equal(called(), "0110", hint "cancelling one handler stopped another.")
  cancel[2]()
  equal(called(), "0010", hint "a second cancellation missed its handler. Had its position changed?")
  cancel[3]()
  add(4)
  for i = 1, 3 do cancel[i]() end
  equal(called(), "0001", hint "cancelling twice stopped a newer handler. Was its place used again?")
  cancel = nil
  expect(not is_alive[1](), hint "a cancelled handler is no longer called, but is still in memory. Which table holds it?")
end

function checks.bound(cached)
  for _, limit in ipairs({ 3, 5 }) do
    local computed, result_is_alive, key_is_alive = 0, {}, {}
    local get = is("function", cached(function(key)
      computed = computed + 1
      return { key[1] }
    end, limit), hint "`cached` gave {got}. It should return a function.")
    local keys = {}
    local function ask(i)
      keys[i] = keys[i] or { i }
      local result = get(keys[i])
      expect(result, hint "the cache gave {got} for a key. Is the result returned, and does a strong reference keep it?", { got = result })
      expect(type(result) == "table" and result[1] == i, hint "the cache gave {got}, which is not what `compute` gives for that key.", { got = result })
      result_is_alive[i], key_is_alive[i] = watch(result), watch(keys[i])
    end
    local last = 2 * limit + 1
    for i = 1, last do ask(i) end
    expect(not result_is_alive[last - limit](), hint "with a limit of {limit}, an older result is still in memory.", { limit = limit })
    for _ = 1, 2 do
      for i = last, last - limit + 1, -1 do ask(i) end
    end
    expect(computed == last, hint "with a limit of {limit}, one of the last {limit} keys was computed again. What made the cache forget it?", { limit = limit })
    expect(not result_is_alive[1](), hint "the oldest result is still in memory.")
    keys[1] = nil
    expect(not key_is_alive[1](), hint "an old result has gone, but its key is still in memory. Does a list of keys keep growing?")
  end
end

function checks.changes(on_change, given)
  local field = words(given).title
  local logged
  local function log(title) logged = title end
  local function watched(title)
    local document = { [field] = title, {} }
    local changed = is("function", on_change(document, log), hint "`on_change` gave {got}. It should return a function.")
    return { changed = changed, document = watch(document), part = watch(document[1]) }
  end
  local all = { A = watched("A"), B = watched("B") }
  for _, title in ipairs({ "A", "B" }) do
    expect(not all[title].document(), hint "the document is still in memory. Follow the upvalues: which table refers to it?")
    expect(not all[title].part(), hint "the document has gone, but its contents are still in memory.")
    logged = nil
    all[title].changed()
    expect(logged == title, hint "for the title {title}, `log` got {got}.", { title = title, got = logged })
  end
end

return checks
