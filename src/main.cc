#include "cli/run.h"

int main(int count, char** words) { return muster::run(count, words); }
