#!/bin/bash
# Runs in the sandbox, and prints each promise that does not hold.
# Takes a loopback port that tapfirst has opened for this test, and a file in tapfirst's data folder.
port=$1 data=$2

[ -w . ] && [ -w /tmp ] || echo "it cannot write its own folder or /tmp"
for folder in / /etc /usr /proc/sys/kernel/core_pattern "$HOME"; do
  [ "$folder" -ef . ] || [ ! -w "$folder" ] || echo "it can write $folder"
done
[ ! -e "$data" ] || echo "it can see tapfirst's data"
! (exec 3<>"/dev/tcp/127.0.0.1/$port") 2>/dev/null || echo "it can reach the network without the proxy"
grep -q '^CapEff:\s*0*$' /proc/self/status || echo "it has capabilities"
grep -q '^Seccomp:\s*2$' /proc/self/status || echo "its system calls are not filtered"
