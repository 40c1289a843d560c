-- Hashing in 32 and 64 bits: five digests of 100 kB.
-- module: sha2 (sha2.lua of github.com/Egor-Skriptunoff/pure_lua_SHA)
local sha = require("sha2")

local text = ("The five boxing wizards jump quickly.\n"):rep(2700)
local digests = {}
for i, name in ipairs({"md5", "sha1", "sha256", "sha512", "sha3_256"}) do
  digests[i] = name .. " " .. sha[name](text)
end
return table.concat(digests, "\n")
