local support = require "spec.support"

describe("toString of a Double or a Float", function()
  -- As JDK 25 prints them.
  for _, case in ipairs {
    { "double", 2 ^ -44, "5.684341886080802E-14" },
    { "double", 2 ^ -24, "5.960464477539063E-8" },
    { "double", 2e23, "2.0E23" },
    { "double", 2 ^ -1074, "4.9E-324" },
    { "double", 0.0, "0.0" },
    { "float", 2 ^ -96, "1.2621775E-29" },
    { "float", 2 ^ 87, "1.5474251E26" },
    { "float", 2 ^ -149, "1.4E-45" },
  } do
    it(
      "is the shortest form: " .. case[3],
      function() assert.equal(case[3], tostring(support.create_runtime():box(case[1], case[2]))) end
    )
  end
end)
