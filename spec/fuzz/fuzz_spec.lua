-- A short run of each fuzzer; `make fuzz` gives the long ones. Every test pass uses the same fuzzer binary.
local support = require "spec.support"

describe("a seeded fuzz run #slow", function()
  for _, parser in ipairs { "header", "member", "type", "path", "class_file", "gc_log" } do
    it("finds no failure in the " .. parser .. " parser", function()
      local corpus = support.create_temp_directory(parser ~= "class_file" and {
        header = "public class a.B extends a.A implements I, J",
        member = "static int f(A this, ref int[] a, ... double) throws E;",
        type = "byte[32]",
        path = "a.b.c",
        gc_log = "1.234: [GC (System.gc()) [ParNew: 9K->1K(20K), 0.01 secs] 9K->1K(50K), 0.01 secs]\n"
          .. "[0.1s] GC(1) Pause Young (Normal) 9M->1M(20M) 1.5ms\n",
      } or nil)
      local output, status = support.run_shell(
        ("spec/fuzz/run.sh %s %s -seed=1 -runs=20000"):format(parser, support.quote_shell_argument(corpus))
      )
      assert.equal(0, status, output)
      assert.matches("number_of_executed_units: 20000", output)
    end)
  end
end)
