<?xml version='1.0'?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<!-- 4,096 hosts under three levels of switches, with 100 Gbit/s links of 1 microsecond. -->
<platform version="4.1">
  <zone id="world" routing="Full">
    <cluster id="tree" prefix="n" suffix="" radical="0-4095" speed="1Gf" bw="12.5GBps" lat="1us" topology="FAT_TREE"
             topo_parameters="3;16,16,16;1,16,16;1,1,1" loopback_bw="100GBps" loopback_lat="0"/>
  </zone>
</platform>
