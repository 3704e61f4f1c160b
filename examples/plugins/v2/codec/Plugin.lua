local loader = ...

return loader:define("public class codec.Plugin extends Deflater", {
  ["public String name()"] = function() return "best" end,
  ["protected int level()"] = function() return 9 end,
})
