-- Sums salaries with nested ipairs loops over arrays: inherited and overridden methods, and private fields.

---@param model bench.ObjectModel
return function(model)
  local Employee = model.define("public class Employee", {
    "private int base_salary",
    "public int service_years",
    ["public void hire(int, int)"] = function(self, base_salary, service_years)
      self.base_salary, self.service_years = base_salary, service_years
    end,
    ["public int compute_bonus(int)"] = function() return 0 end,
    ["public int compute_pay(int)"] = function(self, month) return self.base_salary + self:compute_bonus(month) end,
  })
  local Manager = model.define("public class Manager extends Employee", {
    ["public int compute_bonus(int)"] = function(self, month)
      local is_december = month % 12 == 0
      return is_december and 100 * self.service_years or 0
    end,
  })
  local Salesperson = model.define("public class Salesperson extends Employee", {
    ["public int compute_bonus(int)"] = function(self, month) return math.min(month, self.service_years) * 15 end,
  })
  local Department = model.define("public class Department", { "public Employee[] staff" })
  local company = model.define("public class Company", {
    "public Department[] departments",
    ["public long sum_pay(int)"] = function(self, month_count)
      local total = 0
      for month = 1, month_count do
        for _, department in ipairs(self.departments) do
          for rank, employee in ipairs(department.staff) do
            total = total + employee:compute_pay(month) + rank
          end
        end
      end
      return total
    end,
  })()
  company.departments = model.create_array("Department", 12)
  for index = 1, #company.departments do
    local department = Department()
    department.staff = model.create_array("Employee", 10 + 2 * index)
    for rank = 1, #department.staff do
      local employee = (rank == 1 and Manager or rank * index % 3 == 1 and Salesperson or Employee)()
      employee:hire(3000 + 37 * rank, rank * index % 30)
      department.staff[rank] = employee
    end
    company.departments[index] = department
  end
  return function() return company:sum_pay(1000) end
end
