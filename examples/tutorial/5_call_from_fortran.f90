! Lesson 5: the chain of springs of lesson 1, from Fortran, where equation zero is the support.
program chain
  use, intrinsic :: iso_fortran_env, only: real64
  use gusset
  implicit none

  integer, parameter :: springs = 1000
  real(real64), parameter :: element(2, 2) = 250*reshape([1, -1, -1, 1], [2, 2])
  type(gusset_matrix) :: K
  real(real64) :: force(springs), u(springs), digits
  character(:), allocatable :: method
  integer :: spring

  call check(K%create(springs))
  call check(K%set_option("precision", "double"))
  do spring = 1, springs
    call check(K%connect([spring - 1, spring]))
  end do
  do spring = 1, springs
    call check(K%add_element([spring - 1, spring], element))
  end do

  force = 0
  force(springs) = 5
  call check(K%solve(1, u, force))
  call check(K%report_text("factorization", method))
  call check(K%report_number("digits", digits))
  print "(a, f0.6, 3a, i0, a)", "The end moves ", u(springs), ", by ", method, ", to ", nint(digits), " digits."
  if (abs(u(springs) - 20) > 1e-7_real64) error stop "n F / k is 20"

  ! A host that has compressed rows hands them over whole. These two springs are held nowhere, and are refused.
  call check(K%create(3))
  call check(K%set_compressed(gusset_one_triangle, [1, 3, 5, 6], [1, 2, 2, 3, 3], real([1, -1, 2, -1, 1], real64)))
  if (K%factorize() /= gusset_solve_error) error stop "a free chain is singular"
  print "(a)", gusset_last_error()
  call K%destroy()

contains

  subroutine check(status)
    integer, intent(in) :: status
    if (status /= gusset_ok) error stop gusset_last_error()
  end subroutine

end program
