-- A compiler: Teal checks the types of a 700-line module and turns it into Lua.
-- module: tl (tl.lua of github.com/teal-language/tl, v0.15.3)
local tl = require("tl")

local unit = [[
local record Queue@<T>
   items: {T}
   first: integer
end
local enum State@ "idle" "busy" end
local function push@<T>(queue: Queue@<T>, item: T): integer
   table.insert(queue.items, item)
   return #queue.items - queue.first + 1
end
local function describe@(states: {string:State@}, limit: number | string): string
   local names: Queue@<string> = {items = {}, first = 1}
   for name, state in pairs(states) do
      if state == "busy" and limit is number then
         push@(names, string.format("%s %d", name:upper(), math.floor(limit * @)))
      elseif #name > @ then
         push@(names, name .. "?")
      end
   end
   return table.concat(names.items, ", ")
end
print(describe@({a = "idle"}, @))
]]
local units = {}
for i = 1, 33 do
  units[i] = "do\n" .. unit:gsub("@", i) .. "end\n"
end
local code, result = tl.gen(table.concat(units))
assert(#result.syntax_errors == 0 and #result.type_errors == 0)
return code
