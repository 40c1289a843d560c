-- Eight queens by backtracking, on a smaller board.
local N = 6
local columns, solutions = {}, {}
local function is_safe(row, column)
  for earlier = 1, row - 1 do
    local other = columns[earlier]
    if other == column or math.abs(other - column) == row - earlier then return false end
  end
  return true
end
local function place(row)
  if row > N then
    solutions[#solutions + 1] = table.move(columns, 1, N, 1, {})
    return
  end
  for column = 1, N do
    if is_safe(row, column) then
      columns[row] = column
      place(row + 1)
    end
  end
end
place(1)
print(#solutions, table.concat(solutions[1], " "))
