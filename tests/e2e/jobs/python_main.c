/* An interpreter on the shared libpython. With VERSION defined, it claims to be that version. */
int Py_BytesMain(int argc, char **argv);

#ifdef VERSION
const char *Py_GetVersion(void)
{
    return VERSION " (main, Jan  1 2030, 00:00:00) [GCC 12.2.0]";
}
#endif

int main(int argc, char **argv)
{
    return Py_BytesMain(argc, argv);
}
