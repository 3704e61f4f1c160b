local loader = ...

return loader:define("public class codec.Plugin extends Deflater", {
  ["public String name()"] = function() return "stored" end,
  ["protected int level()"] = function() return 0 end,
})
