export default keep(Photo);
