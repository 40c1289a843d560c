-- The commonest words of a text.
text = [[
It rained in the morning and it rained in the night,
and the river in the valley rose to the bridge.
]]
function count_words(source)
  local counts = {}
  for word in source:lower():gmatch("%a+") do counts[word] = (counts[word] or 0) + 1 end
  return counts
end
function ranked(counts)
  local list = {}
  for word, count in pairs(counts) do list[#list + 1] = {word = word, count = count} end
  table.sort(list, function(a, b)
    if a.count ~= b.count then return a.count > b.count end
    return a.word < b.word
  end)
  return list
end
counts = count_words(text)
top = ranked(counts)
for i = 1, 3 do print(top[i].word, top[i].count) end
