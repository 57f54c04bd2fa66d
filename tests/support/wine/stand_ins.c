/* What Windows 10 has and Wine 8 lacks. Each part becomes the DLL of its name. */
#include <windows.h>

#define NOTHING(name) __declspec(dllexport) void *name(void) { return 0; }

#ifdef bcryptprimitives
/* Every Rust extension asks this for random bytes. */
BOOLEAN NTAPI SystemFunction036(void *data, ULONG size);

__declspec(dllexport) BOOL WINAPI ProcessPrng(BYTE *data, SIZE_T size) {
    return SystemFunction036(data, (ULONG)size);
}
#endif

#ifdef cfgmgr32
/* pyserial's list of ports words its errors with this. */
__declspec(dllexport) DWORD WINAPI CM_MapCrToWin32Err(DWORD result, DWORD otherwise) {
    return otherwise;
}
#endif

#ifdef icuuc
/* Qt links to these, and needs them only for unusual encodings. */
NOTHING(UCNV_FROM_U_CALLBACK_SUBSTITUTE) NOTHING(UCNV_TO_U_CALLBACK_SUBSTITUTE)
NOTHING(ucnv_cbFromUWriteUChars) NOTHING(ucnv_cbToUWriteUChars) NOTHING(ucnv_close)
NOTHING(ucnv_countAvailable) NOTHING(ucnv_fromUCountPending) NOTHING(ucnv_fromUnicode)
NOTHING(ucnv_getAvailableName) NOTHING(ucnv_getFromUCallBack) NOTHING(ucnv_getMaxCharSize)
NOTHING(ucnv_getName) NOTHING(ucnv_getStandardName) NOTHING(ucnv_getToUCallBack)
NOTHING(ucnv_open) NOTHING(ucnv_reset) NOTHING(ucnv_setFromUCallBack)
NOTHING(ucnv_setToUCallBack) NOTHING(ucnv_toUCountPending) NOTHING(ucnv_toUnicode)
#endif

#ifdef mscms
/* Without these colour profiles, Qt finds no screen. */
NOTHING(CloseColorProfile) NOTHING(GetColorProfileFromHandle) NOTHING(OpenColorProfileW)
NOTHING(WcsCreateIccProfile)
#endif
