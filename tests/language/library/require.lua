local function write(name, text) local file <close> = io.open(name, "w"); file:write(text) end
package.path, package.cpath = "./?.lua;./?/init.lua", "./?.so"
write("counted.lua", "loads = (loads or 0) + 1; return {...}")
write("silent.lua", "")
write("broken.lua", "return +")
local module, origin = require "counted"
print(module[1], module[2], origin, select("#", require "counted"), loads)
print(require "silent")
print(pcall(require, "broken"))
print(pcall(require, "no.such"))
package.preload.ready = function(...) package.loaded.ready = table.concat({...}) end
print(require "ready")
table.insert(package.searchers, function(name) return function() return name:upper() end, 7 end)
print(require "custom")
print(package.searchpath("a.b", "?.x;;?/?", ".", "_"))
print(require "string" == string, package.loaded._G == _G, package.config)
