-- Copies and compares records through Field objects that are not constants at the call site.

---@param model bench.ObjectModel
return function(model)
  local Order = model.define("public class Order", {
    "public long number",
    "public int item_count",
    "public double total",
    "public boolean is_paid",
    "public Order previous",
  })
  local fields = {}
  for index, name in ipairs { "number", "item_count", "total", "is_paid", "previous" } do
    fields[index] = model.get_field(Order, name)
  end
  local synchronizer = model.define("public class Synchronizer", {
    ["private int copy_changes(Order, Order)"] = function(_, source, target)
      local change_count = 0
      for _, field in ipairs(fields) do
        local value = field:get(source)
        if field:get(target) ~= value then
          field:set(target, value)
          change_count = change_count + 1
        end
      end
      return change_count
    end,
    ["public int run(Order[], int)"] = function(self, orders, round_count)
      local change_count, target = 0, Order()
      for _ = 1, round_count do
        for index = 1, #orders do
          change_count = change_count + self:copy_changes(orders[index], target)
        end
      end
      return change_count
    end,
  })()
  local orders = model.create_array("Order", 100)
  for index = 1, #orders do
    local order = Order()
    order.number, order.item_count, order.total, order.is_paid = index, index % 3, index * 1.25, index % 4 == 0
    order.previous, orders[index] = index > 1 and orders[index - 1] or nil, order
  end
  return function() return synchronizer:run(orders, 500) end
end
