-- pairs and ipairs: totals, copies and filters over a list of records.
local size = 500

local subjects = {"art", "biology", "chemistry", "drama", "english", "french"}
local students = {}
for i = 1, 150 do
  local marks = {}
  for j, subject in ipairs(subjects) do marks[subject] = (i * 37 + j * j * 11) % 101 end
  students[i] = {id = i, marks = marks}
end

local function copy(original)
  local result = {}
  for key, value in pairs(original) do result[key] = value end
  return result
end

local total = 0
for round = 1, size do
  local sums, passed = {}, {}
  for _, student in ipairs(students) do
    for subject, mark in pairs(student.marks) do
      sums[subject] = (sums[subject] or 0) + mark
    end
    if student.marks.art >= 50 + round % 40 then
      passed[#passed + 1] = copy(student.marks)
    end
  end
  for rank, marks in ipairs(passed) do total = total + rank * marks.drama end
  for _, subject in ipairs(subjects) do total = total + sums[subject] end
end
return total
