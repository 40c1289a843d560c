-- An editor with undo and redo.
local document = {lines = {}}
local done, undone = {}, {}
local function perform(apply, revert)
  apply()
  done[#done + 1] = {apply = apply, revert = revert}
end
local function append(text)
  perform(function() table.insert(document.lines, text) end, function() table.remove(document.lines) end)
end
local function replace(index, text)
  local old = document.lines[index]
  perform(function() document.lines[index] = text end, function() document.lines[index] = old end)
end
local function undo()
  local command = table.remove(done)
  command.revert()
  undone[#undone + 1] = command
end
append("Dear all,")
append("the meeting is on Monday.")
replace(2, "the meeting is on Tuesday.")
append("Regards")
undo()
print(table.concat(document.lines, "\n"))
