-- Compression: LibDeflate packs and unpacks 60 kB of its own source.
-- module: LibDeflate (LibDeflate.lua of github.com/SafeteeWoW/LibDeflate)
local deflate = require("LibDeflate")

local file <close> = assert(io.open(package.searchpath("LibDeflate", package.path)))
local text = file:read(60000)
local packed = deflate:CompressZlib(text)
assert(deflate:DecompressZlib(packed) == text)
return deflate:EncodeForPrint(packed)
