-- Every assertion here also holds for OpenResty's lua-cjson 2.1.0.19.
local json, safe = require "cjson", require "cjson.safe"

local function same(got, wanted)
  if got ~= wanted or math.type(got) ~= math.type(wanted) then
    error(("%s, not %s"):format(tostring(got), tostring(wanted)), 2)
  end
end
local function fails(problem, ...) same(select(2, pcall(...)), problem) end

for value, text in pairs {
  [true] = "true", [json.null] = "null", [json.empty_array] = "[]", [{}] = "{}",
  [math.maxinteger] = "9223372036854775807", [0.1] = "0.1", [1e100] = "1e+100",
  [1 / 3] = "0.33333333333333",
  ['é\255/"\\\0\127\n'] = '"é\255\\/\\"\\\\\\u0000\\u007f\\n"',
  [{1, {a = {false}}, "x"}] = '[1,{"a":[false]},"x"]',
  [{[3] = 1}] = "[null,null,1]", [{[0] = 1}] = '{"0":1}', [{[1.5] = 1}] = '{"1.5":1}',
  [{[1 << 40] = 1}] = '{"1099511627776":1}',
  [setmetatable({a = 1}, json.array_mt)] = "[]",
  [setmetatable({}, safe.empty_array_mt)] = "[]",
  [setmetatable({}, {__len = function() return 2 end, __index = function(_, i) return {{i}} end})]
    = "[[[1]],[[2]]]",
} do
  same(json.encode(value), text)
end
same(json.encode(("/"):rep(70000)), '"' .. ("\\/"):rep(70000) .. '"')
same(tostring(json.null), "userdata: (nil)")
same(("%p"):format(json.null), "(null)")

for text, value in pairs {
  ["10"] = 10, ["10.0"] = 10.0, ["-1e2"] = -100.0, ["0x10"] = 16.0, ["010"] = 10, ["+1"] = 1,
  ["-Infinity"] = -math.huge, [" null\r\n"] = json.null, ["false"] = false,
  ['"\\u00e9é\255\\ud83d\\ude00\\/\t"'] = "éé\255😀/\t",
} do
  same(json.decode(text), value)
end
local nested = '[{"a":[[],{"b":[1,null,"x"]}]},2]'
same(json.encode(json.decode(nested)), (nested:gsub("%[%]", "{}")))

for text, problem in pairs {
  [""] = "value but found T_END at character 1",
  ["[1,]"] = "value but found T_ARR_END at character 4",
  ["[1 2]"] = "comma or array end but found T_INTEGER at character 4",
  ['{"a" 1.5}'] = "colon but found T_NUMBER at character 6",
  ['{"a":1 "b"}'] = "comma or object end but found T_STRING at character 8",
  ["{a:1}"] = "object key string but found invalid token at character 2",
  ['"abc'] = "value but found unexpected end of string at character 5",
  ['"\\x"'] = "value but found invalid escape code at character 2",
  ['"\\ud800"'] = "value but found invalid unicode escape code at character 2",
  ["-"] = "value but found invalid number at character 1",
  ["1 // why"] = "the end but found invalid token at character 3",
} do
  fails("Expected " .. problem, json.decode, text)
  same(select(2, safe.decode(text)), "Expected " .. problem)
end

local cycle = {}
cycle[1] = cycle
json.encode_max_depth(20)
json.decode_max_depth(20)
fails("Cannot serialise, excessive nesting (21)", json.encode, cycle)
fails("Found too many nested data structures (21) at character 21", json.decode, ("["):rep(30))
fails("Cannot serialise function: type not supported", json.encode, {print})
fails("Cannot serialise number: must not be NaN or Infinity", json.encode, math.huge)
fails("Cannot serialise table: excessively sparse array", json.encode, {[11] = 1})
fails("Cannot serialise boolean: table key must be a number or string", json.encode, {[true] = 1})
same(safe.new().encode(print), nil)

local own = json.new()
same(own.encode_max_depth(), 1000)
same(own.encode_indent "  ", "  ")
same(own.encode {a = {1, {}}}, '{\n  "a": [\n    1,\n    {}\n  ]\n}')
own.encode_indent ""
own.encode_escape_forward_slash "off"
own.encode_empty_table_as_object(false)
own.encode_invalid_numbers "null"
own.encode_number_precision(3)
own.encode_skip_unsupported_value_types(true)
same(select(3, own.encode_sparse_array(true, nil, 5)), 5)
same(own.encode {"/", {}, 0 / 0, print, math.pi, {[6] = 1}}, '["/",[],null,3.14,{"6":1}]')
same(json.encode "/", '"\\/"')
own.decode_allow_comment(true)
own.decode_array_with_array_mt(true)
own.decode_invalid_numbers(false)
same(json.encode(own.decode "/* a */ [] // b"), "[]")
fails("Expected value but found invalid number at character 1", own.decode, "0x10")
assert(not pcall(own.encode_number_precision, 17))
