! Procedures whose symbols are not their names: __solver_MOD_relax, outside_.
module solver
contains
  subroutine Relax(x)
    real :: x
    x = x / 2
  end subroutine
  subroutine reset(x)
    real :: x
    x = 0
  end subroutine
end module

module mesh
contains
  subroutine reset(x)
    real :: x
    x = 1
  end subroutine
end module

subroutine outside(x)
  real :: x
  x = x + 3
end subroutine

program names
end program
