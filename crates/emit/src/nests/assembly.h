
// Given the choice of memory, Clang would put an operand there even from a register. It never loads a vector twice.
#ifdef __clang__
#define SC_OR_MEMORY
#define SC_HOLD(constraint, vector) (void)0
#else
#define SC_OR_MEMORY "m"
#define SC_HOLD(constraint, vector) __asm__("" : constraint(vector))
#endif
