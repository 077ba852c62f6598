# Runs a C compiler, with -O0 for -O3. sigmac asks for that only on the bodies as they were written, which take
# a third of a build and are not even called once they are kernels. Nests are compiled as usual.
for word; do
  shift
  [ "$word" = -O3 ] && word=-O0
  set -- "$@" "$word"
done
exec "$@"
