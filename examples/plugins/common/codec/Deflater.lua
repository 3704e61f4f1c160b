-- The part that both versions bundle. A class's file runs with its loader as `...`.
local loader = ...
local zlib = require("albedo").library "z"

local Deflater
Deflater = loader:define("public abstract class codec.Deflater implements host.Codec", {
  ["private static int compress2(byte[], ref ulong, byte[], ulong, int)"] = zlib.compress2,
  "protected abstract int level()",

  -- Packs into `output`, and returns the length.
  ["public int pack(byte[] input, byte[] output)"] = function(self, input, output)
    local status, length = Deflater.static.compress2(output, #output, input, #input, self:level())
    assert(status == 0, "the output buffer is too small")
    return length
  end,
})
return Deflater
