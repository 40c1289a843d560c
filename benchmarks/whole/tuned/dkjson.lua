-- A serializer: dkjson writes 1,500 records, reads them back and writes them again.
-- module: dkjson (apt install lua-dkjson)
local json = require("dkjson")

local records = {}
for i = 1, 1500 do
  records[i] = {
    id = i, name = ('item "%d"\n'):format(i), price = i / 8, sold = i % 3 == 0,
    tags = {"new", "größe " .. i % 11}, place = {x = i % 40, y = -i},
  }
end
local options = {indent = true, keyorder = {"id", "name", "price", "sold", "tags", "place", "x", "y"}}
return json.encode(json.decode(json.encode(records, options)), options)
