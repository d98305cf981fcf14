/* Lesson 4: the chain of springs of lesson 1, from C. Every call returns a status. */
#include <stdio.h>
#include <stdlib.h>

#include <gusset/gusset.h>

enum { springs = 1000 };

static void check(int status) {
  if (status == GUSSET_OK) return;
  fprintf(stderr, "%s\n", gusset_last_error());
  exit(status);
}

int main(void) {
  const double element[] = {250, -250, -250, 250};
  gusset_matrix* K = NULL;
  check(gusset_create(&K, springs, 0));
  for (int spring = 0; spring < springs; ++spring) check(gusset_connect(K, 2, (int[]){spring - 1, spring}));
  for (int spring = 0; spring < springs; ++spring)
    check(gusset_add_element(K, 2, (int[]){spring - 1, spring}, element));

  double u[springs] = {[springs - 1] = 5}; /* the force, and then the answer */
  double digits = 0;
  check(gusset_solve(K, 1, u, u));
  check(gusset_report_number(K, "digits", &digits));
  gusset_destroy(K);

  printf("The end moves %g, to %g digits; n F / k is 20.\n", u[springs - 1], digits);
  return u[springs - 1] > 20 - 1e-7 && u[springs - 1] < 20 + 1e-7 ? 0 : 1;
}
