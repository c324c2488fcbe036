#!/bin/sh
# In place of an agent: installs a tool, and mends the task's fault if its number is even.
set -eu
pip install --quiet pyflakes
if [ $(($1 % 2)) = 0 ]; then
  sed -i '1i import statistics\n\n' median.py
  sed -i 's/return .*/return statistics.median(numbers)/' median.py
else
  sed -i 's|// 2|// 2 - 1|' median.py
fi
pyflakes median.py
