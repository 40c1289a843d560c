-- Integer and bit work: CRC-32, a 64-bit hash that wraps around, bit counts and Collatz chains.
local size = 18000

local crc_table = {}
for byte = 0, 255 do
  local c = byte
  for _ = 1, 8 do
    if c & 1 == 1 then c = 0xEDB88320 ~ (c >> 1) else c = c >> 1 end
  end
  crc_table[byte] = c
end

local function count_bits(n)
  local count = 0
  while n ~= 0 do
    n = n & (n - 1)
    count = count + 1
  end
  return count
end

local function collatz_length(n)
  local length = 1
  while n > 1 do
    if n % 2 == 0 then n = n // 2 else n = 3 * n + 1 end
    length = length + 1
  end
  return length
end

local state, crc, hash, total = 88172645463325252, 0xFFFFFFFF, 5381, 0
for i = 1, size do
  state = state ~ (state << 13)
  state = state ~ (state >> 7)
  state = state ~ (state << 17)
  for shift = 0, 56, 8 do
    local byte = (state >> shift) & 0xFF
    crc = crc_table[(crc ~ byte) & 0xFF] ~ (crc >> 8)
    hash = (hash ~ byte) * 1099511628211
  end
  total = total + count_bits(crc) + collatz_length(i)
end
return total + crc + (hash & 0xFFFFFF)
