// A frame for the small kernels with which warps and barriers are tested.
#pragma once

#include <string>

namespace test {

/// In `body`, t is %tid.x, y is %tid.y, n is a parameter, and a is a global address. v starts as a
/// word loaded for the thread, and is stored at the end.
inline std::string warpKernel(const std::string &body, const std::string &directives = "",
                              const std::string &functions = "") {
  return ".version 8.7\n.target sm_100a\n.address_size 64\n"
         ".shared .align 16 .b32 tile[256];\n" +
         functions + ".entry k(.param .u64 data, .param .u32 count) " + directives + R"( {
      .reg .b32 t, y, n, v, w, x, s; .reg .b64 a, own; .reg .pred p, q;
      ld.param.u64 a, [data]; ld.param.u32 n, [count]; mov.u32 t, %tid.x; mov.u32 y, %tid.y;
      mad.wide.u32 own, t, 4, a; ld.global.u32 v, [own]; mov.u32 s, tile; mad.lo.u32 s, t, 4, s;
      )" +
         body + "\nst.global.u32 [own], v; }";
}

} // namespace test
