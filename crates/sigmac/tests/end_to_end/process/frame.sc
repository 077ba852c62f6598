// A kernel whose local array is larger than any usual stack. It tells whether two words are equal.
agent Compare(int width, int height) {
  interface { in<int> input; out<int> output; spec { input[2]; output }; }
  void start() exchange(input x[2], output y) {
    const int rows = height + 2;
    double frame[rows][width];
    frame[x[0]][x[0]] = 0;
    frame[x[1]][x[1]] = 1;
    y = frame[x[0]][x[0]];
  }
}

subgraph root() {
  map { chain(new StreamReader<int>("-", 2), new Compare(10000, 8000), new StreamWriter<int>("-", 1)); }
}
